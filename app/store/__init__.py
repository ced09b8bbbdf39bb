"""What the service keeps on disk. Later releases must open the layout in docs/data.md."""
