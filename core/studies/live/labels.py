"""The classes that a user's table gives its rows."""

import numpy as np

from core.data.formats import nsl_kdd
from core.data.reading import names
from core.data.reading.cells import category_key, read_texts
from core.data.reading.table import Chunk, Table
from core.records import Array
from core.studies.store import Study


class Labels:
    def __init__(self, study: Study, table: Table) -> None:
        keys = [names.key(name) for name in table.names]
        usual = map(names.key, (study.manifest.about.label, "label", "class"))
        self.column = next((keys.index(each) for each in usual if each in keys), None)
        classes = study.schema.classes
        self._classes = {category_key(name): index for index, name in enumerate(classes)}
        if study.manifest.about.subtypes:
            self._classes |= {name: classes.index(c) for name, c in nsl_kdd.CLASS_OF.items()}

    def of(self, chunk: Chunk) -> Array:
        """Each row's position among the study's classes; -1 if it has none of them."""
        if self.column is None:
            return np.full(len(chunk), -1)
        texts, codes = read_texts(chunk.columns[self.column])
        return np.array([self._classes.get(category_key(text), -1) for text in texts])[codes]
