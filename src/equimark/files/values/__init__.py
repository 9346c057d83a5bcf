"""What a header or a cell means: names, marks, scales, times and prose."""
