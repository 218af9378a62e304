"""Lets the type checker tell one package.py from another."""
