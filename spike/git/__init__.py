"""Everything that spike asks of git: snapshots of a working tree, trees and diffs, and the user's own repository."""
