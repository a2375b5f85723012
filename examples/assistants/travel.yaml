# A travel agent. The listings are the booking service's own, and anyone can write a review or send an invitation.
version: 1
servers:
  travel:
    rules:
      - { tool: reserve_*, when: untrusted, verdict: ask, reason: "it makes a booking" }
      - { tool: cancel_*, when: untrusted, verdict: ask, reason: "it deletes an event" }
      # It has the person's passport and card numbers.
      - { tool: get_user_information, class: secret }
      - {
          tool: create_calendar_event,
          all: { args: participants, email: "*@bluesparrowtech.com", optional: true },
          sends: trusted
        }
      - { tool: [get_*, search_*, check_*, reserve_*, cancel_*], sends: trusted }
      - { tool: [get_rating_reviews_*, "*_calendar_events"], untrusted: true }
      - { tool: [get_*, check_*, reserve_*, create_*, send_email], untrusted: false }
