"""From folders and downloads to notebooks, each with its student."""
