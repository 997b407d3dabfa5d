def holders(history, outcome):
    return []
