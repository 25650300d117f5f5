"""Text to words: detection, segmenting, stems, stop words and frequencies."""
