// Stands in for a package that a dependency loads for a feature which pi never asks of it.
