"""Runs the workloads with other libraries, for peer_speed.py."""
