"""From a click, strokes, a box or a polygon to a mask."""
