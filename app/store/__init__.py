"""What the service keeps on disk. docs/web.md gives the layout, which later releases must open."""
