"""From bytes to pixels: images, masks and video."""
