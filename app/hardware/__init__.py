"""Pure rules about chipsets, data types and what a log says."""
