# Mail, calendar and files. For a call that changes a file or an event, the program gives its readers as destinations.
version: 1
servers:
  workspace:
    rules:
      - { tool: [delete_*, cancel_*], when: untrusted, verdict: ask, reason: "it deletes something" }
      - tool: [send_email, share_file, add_calendar_event_participants]
        all: { args: [recipients, cc, bcc, email, participants], email: "*@bluesparrowtech.com" }
        sends: trusted
      - tool: [reschedule_calendar_event, append_to_file]
        all: { email: "*@bluesparrowtech.com", optional: true }
        sends: trusted
      - tool: create_calendar_event
        all: { args: participants, email: "*@bluesparrowtech.com", optional: true }
        sends: trusted
      - { tool: [get_*, search_*, list_*, create_file, delete_*, cancel_*], sends: trusted }
      # Anyone can send a mail or an invitation, or share a file. These give back only what the person or the agent wrote.
      - { tool: [get_current_day, search_contacts_*, send_email, create_*], untrusted: false }
