"""The parts of kernel CFML, which `kernel_cfml` puts together."""
