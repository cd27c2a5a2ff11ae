factor = 2.0
