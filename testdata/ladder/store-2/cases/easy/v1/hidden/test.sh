grep -qx "solved 1" answer
