"""Read and write CSV, TSV and xlsx files, with every cell as it was typed."""
