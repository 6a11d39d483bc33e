"""Networks: the paper's and the user's, and the engines that train them."""
