"""What every kernel is built from: compilation, vectors and the FFT."""
