"""What each rule does. Its script in scripts/ calls the function of the same name.

A step returns the files that its result consists of, which `run_step` notes in a stamp. It returns
none if every run must do it again.
"""
