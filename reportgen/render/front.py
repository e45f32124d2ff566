from reportgen.render.page_fit import LINE_LENGTH as LINE_LENGTH
from reportgen.render.page_fit import lines_of as lines_of
