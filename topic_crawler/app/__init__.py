"""What people use: the command line, the site, the Python API, the demo and `evaluate`."""
