"""Reading and writing tables as people save them. Plain Python, no Django."""
