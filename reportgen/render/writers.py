from reportgen.render.formats import writers as writers
