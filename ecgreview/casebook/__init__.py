"""The lead's pages of cases: the list, one case, masking, screening and erasing."""
