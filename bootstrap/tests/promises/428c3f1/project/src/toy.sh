#!/bin/sh
# The whole compiler: it prints a file without its comments.
grep -v '^# ' "$1"
