"""Warnings for what people really get wrong."""
