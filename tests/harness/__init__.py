"""Servers, fakes and helpers for the end-to-end tests, the demo and the soak."""
