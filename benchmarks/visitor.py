"""A visitor without a browser: it speaks Streamlit's protocol, and draws nothing."""

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


class Visitor:
    def __init__(self, url: str, page: str, query: str) -> None:
        address = f"{url.replace('http', 'ws', 1)}/_stcore/stream"
        self._socket = connect(address, origin=url, proxy=None, max_size=None, compression=None)
        self._message = BackMsg()
        self._message.rerun_script.page_name = page
        self._message.rerun_script.query_string = query
        self.elements: list[Element] = []
        self._run(self._message)

    def press(self, label: str) -> None:
        """Returns when the server has sent the whole page."""
        button = next(each.button for each in self.elements if each.button.label == label)
        message = BackMsg()
        message.CopyFrom(self._message)
        message.rerun_script.widget_states.widgets.add(id=button.id, trigger_value=True)
        self._run(message)

    def leave(self) -> None:
        self._socket.close()

    def _run(self, message: BackMsg) -> None:
        self._socket.send(message.SerializeToString())
        self.elements = []
        while True:
            answer = ForwardMsg.FromString(self._socket.recv(timeout=300))
            if answer.delta.HasField("new_element"):
                self.elements.append(answer.delta.new_element)
            has_ended = answer.WhichOneof("type") == "script_finished"
            if has_ended and answer.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return
