# Names of data sets, paths of files, or mappings such as {path: a.csv, target: price}.
each: [breast_cancer, wine, digits]
