"""From files to outlined slices: readers, geometry, intensity and segmentation."""
