"""One model for every page: a tree, rendered as compact lines, grouped into sections."""
