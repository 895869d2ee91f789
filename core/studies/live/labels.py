"""The classes that a user's table gives its rows."""

import numpy as np

from core.data.formats import nsl_kdd
from core.data.importing import addresses
from core.data.importing.class_map import class_by_wildcard, label_key
from core.data.reading import names
from core.data.reading.cells import category_key, read_texts
from core.data.reading.table import Chunk, Table
from core.records import Array
from core.studies.store import Study


class Labels:
    """Reads a table's labels as the study's import did: merged, renamed, or set by an address.

    With `classes_first`, a text that is both an imported label and a class is taken as the class.
    """

    def __init__(self, study: Study, table: Table, *, classes_first: bool = False) -> None:
        about = study.manifest.about
        keys = [names.key(name) for name in table.names]
        usual = map(names.key, filter(None, (about.label, "label", "class")))
        self.column = next((keys.index(each) for each in usual if each in keys), None)
        self._map = about.class_map
        classes = study.schema.classes
        self._classes = {category_key(name): index for index, name in enumerate(classes)}
        labels = {
            category_key(each): self._position(name) for each, name in self._map.classes.items()
        }
        self._known = labels | self._classes if classes_first else self._classes | labels
        if about.subtypes:
            self._known |= {name: classes.index(c) for name, c in nsl_kdd.CLASS_OF.items()}
        ends = map(names.key, self._map.address_columns)
        self._ends = [keys.index(each) for each in ends if each in keys]
        self._networks = [addresses.network_of(each) for each in self._map.attackers]
        self._attacks = [labels.get(label_key(each), -1) for each in self._map.attackers.values()]

    def of(self, chunk: Chunk) -> Array:
        """Each row's position among the study's classes; -1 if it has none of them."""
        if self.column is None or not len(chunk):
            return np.full(len(chunk), -1)
        texts, codes = read_texts(chunk.columns[self.column])
        y = np.array([self._class_of(text) for text in texts])[codes]
        if not self._ends:
            return y
        attacker = addresses.attacker_of([chunk.columns[i] for i in self._ends], self._networks)
        return np.where(attacker < 0, y, np.array(self._attacks)[attacker])

    def _class_of(self, label: str) -> int:
        known = self._known.get(category_key(label))
        return self._position(class_by_wildcard(self._map, label)) if known is None else known

    def _position(self, name: str | None) -> int:
        return -1 if name is None else self._classes.get(label_key(name), -1)
