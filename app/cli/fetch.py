"""`nirscene fetch`: download the network ahead of time."""

from nirscene.cli.output import show


def fetch() -> None:
    """Download the network of the fused preset (15 MB), so that it can be trained offline.

    \b
    Example:
      nirscene fetch
    """
    from nirscene.offline.export.network import checked_weights, default_weights

    path = default_weights()
    checked_weights(path)
    show(f"The network's weights are in {path.parent}")
