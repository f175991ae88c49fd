"""HTTP over a `Stream`, and the page that shows how its model is doing."""
