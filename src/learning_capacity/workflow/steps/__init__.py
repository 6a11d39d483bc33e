"""What each rule does. Its script in scripts/ calls the function of the same name."""
