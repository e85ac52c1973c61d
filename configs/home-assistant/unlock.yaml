# In Home Assistant: Settings > Automations > Create automation > Edit in YAML.
# Paste this, and put in your own two entity ids.
alias: Unlock the front door by voice
mode: single
triggers:
  # An event entity's state is the time of its last event. That old state comes back after a
  # restart or a reconnect, from "unavailable" or from no state at all, and must not count.
  - trigger: state
    entity_id: event.front_voice
    not_from: unavailable
    not_to: [unavailable, unknown]
conditions:
  - condition: template
    value_template: >-
      {{ trigger.from_state is not none
         and trigger.to_state is not none
         and trigger.to_state.attributes.event_type == 'accept'
         and as_timestamp(trigger.to_state.attributes.expires_at) > now().timestamp() }}
actions:
  - action: lock.unlock
    target:
      entity_id: lock.front_door
