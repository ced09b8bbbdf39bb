"""The sources that implement `nirscene.device.source.Source`, and the choice among them."""
