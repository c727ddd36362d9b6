each: [linear, poly, rbf]
