"""What every part of Postroom shares, with a folder for each feature. docs/contributing.md is the map."""
