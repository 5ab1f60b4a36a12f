"""The four domains of the PC3 paper, with their quirks, so that scores compare."""
