# The package is the repository's root, one folder up.
build: {base-paths: [..]}
list: {base-paths: [..]}
