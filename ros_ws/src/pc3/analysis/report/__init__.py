"""A run or a model as one HTML file. Python gathers the data, and report.js draws it."""
