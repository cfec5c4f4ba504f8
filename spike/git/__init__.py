"""Snapshots, trees and diffs."""
