"""The reproduction of "Learning Capacity", by Chen, Chang and Chaudhari."""
