"""Using a trained cell: masks, video timelines and export."""
