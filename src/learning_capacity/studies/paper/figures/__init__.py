"""The paper's figures in its own layout, our further figures, and the supplement."""
