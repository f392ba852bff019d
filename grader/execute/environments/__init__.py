"""The Python and the libraries that notebooks run on."""
