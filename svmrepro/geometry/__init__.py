"""The geometry of the paper: hard tubes, and the shapes that show a fitted model."""
