"""Benchmarks. All but the live ones run from a bare checkout, with torch, numpy, Pillow and safetensors."""
