from core.studies.live.lab import has_flows
from core.studies.live.stored_attack import StoredAttack, StoredShaping, stored_attack
from core.studies.live.warm_up import warm_attacks
from dashboard.headlines import lab as headlines
from dashboard.widgets import attack_results, attacking
from dashboard.widgets.needs import need_study, warm
from dashboard.widgets.page import header, md

QUESTION = "What happens if I attack this detector?"

study, epsilon = need_study(QUESTION)
answer = header(QUESTION)
request, live = attacking.attack_controls(study, epsilon)
stored = stored_attack(study, request)

if live:
    answer.markdown(md(headlines.attack(live)))
    attack_results.show_live(live, stored)
elif isinstance(stored, StoredAttack):
    answer.markdown(md(headlines.attack(stored)))
    attack_results.show_stored(stored)
elif isinstance(stored, StoredShaping):
    answer.markdown(md(headlines.stored_shaping(stored)))
    attack_results.show_stored_shaping(stored)
else:
    press = "Press" if has_flows(study) else "With the flows on this machine, press"
    answer.markdown(f"No result is stored for these choices. {press} **Run attack** to get one.")
    attack_results.show_nothing(study, request)
warm(warm_attacks, study)
