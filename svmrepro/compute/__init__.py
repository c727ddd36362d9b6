"""How numbers get computed fast: compilation, threads and kernel tiles. Nothing here knows what an SVM is."""
